"""The web app and its API. They parse, call the verbs, and show."""
