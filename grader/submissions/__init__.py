"""Reading a student's directories and zips, and finding the code to grade. Nothing here runs it."""
