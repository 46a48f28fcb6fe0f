# Most jobs are short, and the default scheduler starts a solver for each of them.
scheduler: greedy
show-failed-logs: true
