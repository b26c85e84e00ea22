"""What the model is told: instructions, TypeScript declarations and tool search."""
