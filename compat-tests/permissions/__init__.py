"""Grants, and what they let each user do."""
