from retinue.core.git import MIB

FETCH_SECONDS = 30 * 60
SETUP_SECONDS = 30 * 60
SETUP_OUTPUT_BYTES = 20_000
UPLOAD_BYTES = 200 * MIB

CHECKPOINT_SECONDS = 5 * 60
FILE_BYTES = 50 * MIB
BUNDLE_BYTES = 100 * MIB
PATCH_BYTES = 100 * MIB

# Of the diff that people and the API are shown. The downloaded patch is whole.
LISTED_FILES = 5000
FILE_DIFF_BYTES = 512 * 1024
DIFF_BYTES = 8 * MIB
