"""Running ordinary tests beside the student's code."""
