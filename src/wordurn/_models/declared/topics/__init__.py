"""A declared model as a topic model: `TopicModel`, and what its fits need."""
