-- A client's settings, on one of its DuckDB connections.
SET SESSION TimeZone = $timezone;
SET VARIABLE pg_settings = $settings::JSON::MAP(VARCHAR, VARCHAR);
