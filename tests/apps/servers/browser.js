#!/usr/bin/env node
// Stands in for a person's browser. A stray visit to the callback comes first, to be ignored.
const page = new URL(process.argv[2]);
await fetch(`${page.searchParams.get("redirect_uri")}?code=stale&state=stale`);
await fetch(page);
