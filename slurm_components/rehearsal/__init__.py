"""Lets the real daemons judge a change in throwaway pods, before any object is written."""
