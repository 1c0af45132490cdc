"""Imports modules once, and then forks workers on request.

Usage: run_fork_server.py [MODULE...]
"""

import sys

from aba._fork_server import serve_forks

if __name__ == "__main__":
    serve_forks(sys.argv[1:])
