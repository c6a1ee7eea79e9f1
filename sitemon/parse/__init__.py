"""Bytes to entries. Nothing here touches the network, the clock or the disk."""
