-- The members of one team.
SELECT name FROM users WHERE team = :team ORDER BY name;
