"""Running calls: admission, retries, rate limits, the spend cap and workers."""
