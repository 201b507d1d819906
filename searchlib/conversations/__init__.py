"""Which messages belong together, and the part that each plays, as pure functions.

Only structure is read: replies, names, pauses, lengths and question marks. So any language works.
"""
