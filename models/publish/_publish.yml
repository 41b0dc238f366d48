models:
  - {name: every_study_published, description: "Fails the build with each failed study's message, last of all."}
