#!/bin/sh
# Creates a database for each service, accessible only to that service's role. Runs once, as the superuser.
set -e
for service in control knowledge gateway runtime; do
    psql --quiet --username postgres --set ON_ERROR_STOP=1 <<SQL
\getenv password PASSWORD_$service
CREATE ROLE citewell_$service LOGIN PASSWORD :'password';
CREATE DATABASE citewell_$service OWNER citewell_$service;
REVOKE ALL ON DATABASE citewell_$service FROM PUBLIC;
SQL
done
psql --quiet --username postgres --dbname citewell_knowledge --command 'CREATE EXTENSION vector'
