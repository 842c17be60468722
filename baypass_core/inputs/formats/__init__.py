"""One reader for each genotype format. All yield blocks of counts."""
