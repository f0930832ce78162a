."net.arp_replies" == 1 and ."net.echo_replies" == 1
