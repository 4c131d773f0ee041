"""Optional engines, which nothing else imports: see the extras `dask` and `spark`."""
