import pg from 'pg';

// The PG* variables say where the database is.
export const database = new pg.Pool({ connectionTimeoutMillis: 5000, query_timeout: 5000 });

// An idle connection breaks when the database restarts or moves. The pool opens a new one for the next query.
database.on('error', (error) => console.error(`database: ${error.message}`));
