"""What a YuktaServer should own, computed without I/O."""
