"""The main loop, the channel to the server, and the running of one cell."""
