"""ChatApp: conversations, their transcripts, and the socket of the chat page. The page is in frontend/chat."""
