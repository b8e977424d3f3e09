"""One module for each wire API: `parse` checks a request, `events` streams an answer, `error` words a failure."""
