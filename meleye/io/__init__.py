"""Pictures, video, drawings and reports."""
