"""The library's jobs, one module each, joining the array packages to files and the database."""
