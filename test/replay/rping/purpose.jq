."rping.rounds" == 2 and ."rping.failures" == null
