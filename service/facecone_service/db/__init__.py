"""Persistence: tables, transactions, repositories, backups and the Redis cache."""
