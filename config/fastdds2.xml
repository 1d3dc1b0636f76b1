<?xml version="1.0"?>
<!-- The bridge uses this profile with Fast DDS 2: fastdds3.xml, in the older spelling. -->
<dds xmlns="http://www.eprosima.com">
  <profiles>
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
        <builtin>
          <discovery_config>
            <leaseAnnouncement><sec>0</sec><nanosec>250000000</nanosec></leaseAnnouncement>
          </discovery_config>
        </builtin>
      </rtps>
    </participant>

    <data_writer profile_name="roqsim" is_default_profile="true">
      <times>
        <nackSupressionDuration><sec>0</sec><nanosec>10000000</nanosec></nackSupressionDuration>
        <heartbeatPeriod><sec>0</sec><nanosec>200000000</nanosec></heartbeatPeriod>
      </times>
    </data_writer>

    <data_writer profile_name="service">
      <qos>
        <reliability><kind>RELIABLE</kind><max_blocking_time><sec>3</sec></max_blocking_time></reliability>
      </qos>
      <times>
        <nackSupressionDuration><sec>0</sec><nanosec>10000000</nanosec></nackSupressionDuration>
        <heartbeatPeriod><sec>0</sec><nanosec>200000000</nanosec></heartbeatPeriod>
      </times>
    </data_writer>
  </profiles>
</dds>
