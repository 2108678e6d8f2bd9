-- Everyone who can be written to.
SELECT id, name
FROM users
WHERE emial IS NOT NULL;
