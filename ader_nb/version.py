"""The versions that a result carries."""

__version__ = "0.2.0"

#: The layout of a stored result. Raise it, and add a migration and a fixture, when that layout changes.
FORMAT_VERSION = 1

#: The layout of a run's store. The two share one numbering, and this is the newest. Format 2 brought the store of a
#: summary. Format 3 has a variable's chunks side by side in one folder, and a summary's witness and tails.
STORE_FORMAT_VERSION = 3

#: What a digest of data begins with. A description without it has those of version 0.1, which are SHA-256.
DIGEST_MARK = "xxh3:"

#: The seeding and the order of random draws. Raise it when the same seed would give other numbers.
RANDOM_VERSION = 1
