"""Measuring and removing a scratch directory, whatever student code has put in it."""

import os
import shutil
lazy import subprocess


def remove_directory(directory: str) -> None:
    try:
        shutil.rmtree(directory)
    except FileNotFoundError:
        pass
    except OSError:  # a subdirectory has no permissions, or is nested thousands deep
        if os.name == "posix":
            subprocess.run(["chmod", "-R", "u+rwX", directory], capture_output=True)
            subprocess.run(["rm", "-rf", directory], capture_output=True)


def exceeds_quota(directory: str, max_bytes: float, max_entries: int) -> bool:
    pending_directories, byte_count, entry_count = [directory], 0, 0
    while pending_directories:
        try:
            with os.scandir(pending_directories.pop()) as entries:
                for entry in entries:
                    entry_count += 1
                    byte_count += entry.stat(follow_symlinks=False).st_size
                    if entry_count > max_entries or byte_count > max_bytes:
                        return True
                    if entry.is_dir(follow_symlinks=False):
                        pending_directories.append(entry.path)
        except FileNotFoundError, NotADirectoryError:
            continue
        except OSError:  # a directory that cannot be measured counts as over the quota
            return True
    return False
