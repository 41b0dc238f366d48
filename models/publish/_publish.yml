models:
  - {name: audited_marts, description: "One row per mart. It runs only when every mart's tests have passed."}
  - {name: every_study_published, description: "Fails the build with each failed study's message, last of all."}
