\echo Load this file with CREATE EXTENSION. \quit

