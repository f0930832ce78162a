."net.igmp_queries" == 3 and ."net.igmp_reports" >= 3
