CREATE TABLE visits (library TEXT NOT NULL);
