"""Replay, perform, unwind. The engine reaches the database only through a journal, and knows nothing of Celery."""
