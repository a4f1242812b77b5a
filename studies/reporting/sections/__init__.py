"""The tables and figures behind the claims, made only when a page is written."""
