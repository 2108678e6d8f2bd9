SELECT name || '
' AS line
FROM users WHERE id = ?;
