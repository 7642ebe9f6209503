sources: []
