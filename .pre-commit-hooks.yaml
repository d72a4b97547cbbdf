- id: gremio-check
  name: gremio check
  description: Find what is wrong with skills, agents and commands. Needs gremio on PATH.
  entry: gremio check
  language: system
  files: (?i)\.(md|mdc|toml)$
  # One process compares all the descriptions, and is parallel already.
  require_serial: true
