"""The built-in checks, one topic a file. They are found through entry points, exactly as a third party's are."""
