"""What `init` makes of a folder of scans."""
