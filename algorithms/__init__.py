"""The Processing algorithms: parameters in, a job out. Each class with a ``job_type`` is in the toolbox."""
