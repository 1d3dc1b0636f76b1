<?xml version="1.0"?>
<!-- The bridge uses this profile with Fast DDS 3, unless you have set one of your own. -->
<dds xmlns="http://www.eprosima.com">
  <profiles>
    <!-- An image is larger than the default 512 KiB, so best-effort subscribers would get none. -->
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>roqsim_images</transport_id>
        <type>SHM</type>
        <segment_size>16777216</segment_size>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="roqsim" is_default_profile="true">
      <rtps>
        <userTransports><transport_id>roqsim_images</transport_id></userTransports>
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
        <!-- At the default of 0, every message wakes a timer thread, which costs more than it does. -->
        <nack_supression_duration><sec>0</sec><nanosec>10000000</nanosec></nack_supression_duration>
        <!-- At the default of 3 s, a stepping client waits that long for a lost last message. -->
        <heartbeat_period><sec>0</sec><nanosec>200000000</nanosec></heartbeat_period>
      </times>
    </data_writer>

    <!-- A reply is dropped unless its new client is discovered within this time, by default 0.1 s. -->
    <data_writer profile_name="service">
      <qos>
        <reliability><kind>RELIABLE</kind><max_blocking_time><sec>3</sec></max_blocking_time></reliability>
      </qos>
      <times>
        <nack_supression_duration><sec>0</sec><nanosec>10000000</nanosec></nack_supression_duration>
        <heartbeat_period><sec>0</sec><nanosec>200000000</nanosec></heartbeat_period>
      </times>
    </data_writer>
  </profiles>
</dds>
