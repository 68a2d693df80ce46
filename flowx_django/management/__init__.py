"""`manage.py flowx`."""
