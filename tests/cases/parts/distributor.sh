# A distributor, and what it was given.
use refuses
DISTRIBUTOR=$PARTS/distributor.py
# last_jobs EXPRESSION: its value in Python, where `common` and `jobs` are the fields of the last job file.
last_jobs() { tail -n 1 jobs.log | python3 -c "import json, sys; globals().update(json.load(sys.stdin)); print($1)"; }
no_job_folders() { ! compgen -G 'offld-jobs.*' > /dev/null; }
