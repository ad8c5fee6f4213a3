"""Plain data that the other packages share: config, answer key, requests and results."""
