from sitemon.service.jobs import Job, finished

__all__ = ["Job", "finished"]
