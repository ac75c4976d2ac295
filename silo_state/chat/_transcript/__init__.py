"""A transcript as paragraphs, and the splices that keep a view like it."""
