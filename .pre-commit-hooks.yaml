- id: toolcharter-check
  name: toolcharter check
  description: Fail if a generated package is stale or edited. List the overlays in `args`.
  entry: toolcharter check
  language: python
  # A spec, a patch, an overlay or a deleted file can each make a package stale.
  always_run: true
  pass_filenames: false
