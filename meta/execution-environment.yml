---
dependencies:
  python: requirements.txt
  system: meta/bindep.txt
