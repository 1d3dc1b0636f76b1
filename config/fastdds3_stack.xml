<?xml version="1.0"?>
<!-- `roqsim run` gives the stack this profile with Fast DDS 3, unless you have set one of your own. -->
<dds xmlns="http://www.eprosima.com">
  <profiles>
    <participant profile_name="roqsim" is_default_profile="true">
      <rtps>
        <!-- A new node often misses the answer to its first announcement, and then waits for this. -->
        <builtin>
          <discovery_config>
            <leaseAnnouncement><sec>0</sec><nanosec>250000000</nanosec></leaseAnnouncement>
          </discovery_config>
        </builtin>
      </rtps>
    </participant>

    <data_writer profile_name="roqsim" is_default_profile="true">
      <times>
        <nack_supression_duration><sec>0</sec><nanosec>10000000</nanosec></nack_supression_duration>
        <!-- The whole stack waits while a message is sent again, which by default takes up to 3 s. -->
        <heartbeat_period><sec>0</sec><nanosec>100000000</nanosec></heartbeat_period>
      </times>
    </data_writer>
  </profiles>
</dds>
