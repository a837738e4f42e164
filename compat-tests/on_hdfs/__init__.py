"""What a cluster does only on HDFS."""
